package shop

fun square(n: Int) = listOf(n).sum() * n
