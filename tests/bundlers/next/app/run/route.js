import { report } from '../../application.mjs';

export const dynamic = 'force-dynamic';

export async function GET() {
  return Response.json(await report());
}
