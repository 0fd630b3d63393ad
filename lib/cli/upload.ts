import { realpathSync } from 'node:fs';
import { FolderObjects } from '../backends/local/folder.ts';
import { sourceOf } from '../backends/local/source.ts';
import { TrailError } from '../base/errors.ts';
import { loadSettings } from '../config/load.ts';
import { readSnapshot } from '../operate/snapshot.ts';
import { planUpload } from '../operate/upload.ts';
import { isSegment } from '../pipeline/read/order.ts';
import { prefixAsFolder } from '../state/extract.ts';
import { setGoing } from './control.ts';
import { type Common, withDeployment } from './open.ts';
import { counted, EXIT, size, type Terminal } from './terminal.ts';

export function upload(
  terminal: Terminal,
  path: string,
  options: Common & { readonly prefix?: string },
): Promise<number> {
  const source = sourceOf(path);
  const prefix = prefixAsFolder(options.prefix);
  const { file, hooksFile } = loadSettings(options.config) ?? {};
  const hidden = [file, hooksFile].flatMap((one) => (one ? realpathSync(one) : []));
  const files = new FolderObjects(source.root, { view: source.view, hidden });
  return withDeployment(terminal, options, { source: 'inbox' }, async (deployment) => {
    const { engine } = deployment;
    const { wanted, alreadyThere, unread } = await planUpload(engine, await readSnapshot(engine), files, prefix);
    const ignored = unread.filter(isSegment);
    if (ignored.length > 0)
      terminal.warn(`\`trails\` reads none of ${counted(ignored.length, 'file')}, such as ${prefix}${ignored[0]}`);
    if (wanted.length + alreadyThere === 0) {
      throw new TrailError('usage', `there is no segment to upload in ${path}`, {
        remedy: 'Check the path, --prefix and `trails`.',
      });
    }
    const total = wanted.reduce((sum, one) => sum + one.file.bytes, 0);
    const bar = terminal.bar(total);
    let sent = 0;
    try {
      for (const { key, file: info } of wanted) {
        if (terminal.invocation.isEnding()) return EXIT.interrupted;
        bar.update(sent, key);
        await deployment.upload(key, files.pathOf(info.key));
        sent += info.bytes;
      }
    } finally {
      bar.stop();
    }
    const skipped = alreadyThere > 0 ? `; ${alreadyThere} already there` : '';
    await terminal.print(`Uploaded ${counted(wanted.length, 'segment')} (${size(total)})${skipped}.`);
    return (await setGoing(terminal, deployment)).exit;
  });
}
