package shop

var Older int = "one"
