package shop

interface Shape {
    fun area(): Int
}

class Tile : Shape {
    override fun area() = measure(2)
}

/** The area of a tile. */
fun measure(side: Int): Int = square(side)
