package shop

var Older int = "one"
func own() bool {
	return "two"
