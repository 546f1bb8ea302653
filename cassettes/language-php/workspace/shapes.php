<?php
require 'maths.php';

/** The area of a tile. */
function measure(int $side): int
{
    return square($side);
}

echo measure(2);
