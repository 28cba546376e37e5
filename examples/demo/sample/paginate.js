export function pageCount(items, pageSize) {
  return Math.floor(items / pageSize);
}
