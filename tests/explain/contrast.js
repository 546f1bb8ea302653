// Each text on the page whose contrast with what is behind it is under 4.5:1, by WCAG 2's formula.
() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (const colour of layers) {
      pen.fillStyle = colour;
      pen.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data]
      .map((byte) => byte / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) =>
    element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const hasText = (element) =>
    element.placeholder || [...element.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
  const texts = [...document.querySelectorAll("body *")].filter((e) => hasText(e) && e.offsetWidth);
  const faint = texts.filter((element) => {
    const { color } = getComputedStyle(element, element.placeholder ? "::placeholder" : null);
    const [back, front] = [luminance(behind(element)), luminance([...behind(element), color])];
    return Math.max(back, front) / Math.min(back, front) < 4.5;
  });
  return { texts: texts.length, faint: faint.map((element) => element.outerHTML.slice(0, 80)) };
}
