int c = add(1);
