package main

import "example.invalid/shop/sums"

func main() {
	sums.Add(1)
	println(older)
}
