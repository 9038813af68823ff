import { ownUrl } from './paths.ts';

/** The name under which a browser would save a response. `suggested` is that of the link. */
export function fileNameOf({ headers, url }: Response, suggested = ''): string {
  const disposition = headers.get('content-disposition') ?? '';
  const plain = /filename=(?:"([^"]+)"|([^;]+))/i.exec(disposition)?.slice(1).join('');
  const encoded = /filename\*=utf-8''([^;]+)/i.exec(disposition)?.[1];
  if (!encoded && !plain && suggested) return suggested;
  const name = encoded ?? plain ?? ownUrl(url)?.pathname.split('/').pop() ?? '';
  try {
    return decodeURIComponent(name) || 'download';
  } catch {
    return name;
  }
}
