#include <shop.h>
int a = add(1);
int b = older;
