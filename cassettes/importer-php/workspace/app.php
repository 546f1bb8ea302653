<?php
Sums::add(1);
older();
