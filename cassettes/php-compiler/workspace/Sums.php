<?php
class Sums
{
    static function add(int $a) { return $a; }
}
