package sums

func Add(a int) any { return a }
