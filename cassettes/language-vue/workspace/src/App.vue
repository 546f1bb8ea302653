<script setup lang="ts">
import { square } from "./maths";

function measure(side: number): number {
  return square(side);
}
const area = measure(2);
</script>

<template>
  <p v-if="area">{{ area }}</p>
</template>
