<!-- It follows the pointer by itself, and tells the server only where it is let go. -->
<template>
  <div class="setting" :class="{ pending: shown !== value }">
    <p class="label">{{ label }}: {{ +shown.toPrecision(3) }}</p>
    <input
      type="range" :aria-label="label" :min="low" :max="high" :step="step" :value="shown"
      @input="dragged = +$event.target.value" @change="move(+$event.target.value)"
    />
    <p class="meaning">{{ meaning }}</p>
  </div>
</template>

<script>
module.exports = {
  data: () => ({ dragged: null }),
  computed: {
    shown() { return this.dragged === null ? this.value : this.dragged; },
  },
  watch: {
    value() { this.dragged = null; },
    answers() { this.dragged = null; },
  },
};
</script>
