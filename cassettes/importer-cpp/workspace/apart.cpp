int d = older;
