package shop;

interface Shape {
    int area();
}

public class Tile implements Shape {
    public int area() {
        return measure(2);
    }

    /** The area of a tile. */
    static int measure(int side) {
        return Maths.square(side);
    }
}
