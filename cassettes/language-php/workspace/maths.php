<?php
function square(int $n): int
{
    return $n * $n;
}
