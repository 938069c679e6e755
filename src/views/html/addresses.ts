/** The fragments that name an object and a filtered view. The page's script reads them. */

/** The names of the page's filters, and the value that each must have. */
export interface Filter {
  readonly status?: string;
  readonly namespace?: string;
  readonly writer?: string;
  readonly verdict?: string;
}

/** `shop/StatefulSet.apps/db`. It is the row's id too, so the link also works where scripts are blocked. */
export function objectAddress(namespace: string, object: string): string {
  // Unlike encodeURIComponent, this takes any string that a file can hold.
  const encoded = new URLSearchParams({ '': `${namespace}/${object}` }).toString().slice(1);
  return encoded.replaceAll('%2F', '/');
}

export function filterAddress(filter: Filter): string {
  return `#objects?${new URLSearchParams({ ...filter }).toString()}`;
}
