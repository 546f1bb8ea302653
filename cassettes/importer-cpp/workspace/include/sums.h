int add(int a);
