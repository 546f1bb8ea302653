<script lang="ts">
import { square } from "./index";

function measure(side: number): number {
  return square(side);
}
</script>

<p>{measure(2)}</p>
