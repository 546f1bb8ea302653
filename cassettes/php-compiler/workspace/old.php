<?php
function nothing(): void { return 1; }
