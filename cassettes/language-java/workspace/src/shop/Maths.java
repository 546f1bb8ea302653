package shop;

class Maths {
    static int square(int n) {
        return n * n;
    }
}
