<!-- The event carries the text. A synced value could still be on its way when Enter arrives. -->
<template>
  <label class="entry">
    <p class="label">{{ label }}</p>
    <input type="text" autocapitalize="off" spellcheck="false" @keyup.enter="enter($event.target.value)" />
  </label>
</template>
