"""The paths and contents of a prepared dataset's files. Lists are named as in MMAction2."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ...annotations.catalog import SUBSETS, Catalog
from ...annotations.lists import format_list
from ...annotations.official import CLASS_COUNTS
from ...core.files import PathLike
from .config import ConfigOptions, ListFile, ready_config


@dataclass(frozen=True)
class Layout:
    dataset: str
    folder: Path
    originals: Path
    repacked: Path

    @classmethod
    def of(cls, catalog: Catalog, root: Path, out: PathLike | None, short_side: int) -> 'Layout':
        folder = Path(os.path.abspath(out)) if out else None
        own_name = re.sub(r'[^\w-]+', '_', (folder or root).name)[:60].strip('_-')
        dataset = catalog.official or own_name or 'videos'
        if catalog.official == 'kinetics' and len(catalog.classes) in CLASS_COUNTS['kinetics']:
            dataset += str(len(catalog.classes))
        folder = folder or Path.cwd() / 'data' / dataset
        return cls(dataset, folder, root, folder / f'repacked_{short_side}')

    @property
    def config(self) -> Path:
        return self.folder / f'{self.dataset}_config.py'

    @property
    def label_map(self) -> Path:
        return self.folder / 'label_map.txt'

    @property
    def report(self) -> Path:
        return self.folder / 'left_out.txt'

    def list_file(self, subset: str) -> Path:
        ending = 'videos' if 'split' in subset else 'list_videos'
        return self.folder / f'{self.dataset}_{subset}_{ending}.txt'

    def paths(self, subsets: Iterable[str]) -> list[Path]:
        return [self.config, self.label_map, self.report, *map(self.list_file, subsets)]

    def texts(
        self, catalog: Catalog, copies: Mapping[str, str], options: ConfigOptions
    ) -> dict[Path, str]:
        """Return each file's text. Repacked `copies` get their own lists, which the config uses."""
        numbers = {name: number for number, name in enumerate(catalog.classes)}
        texts, sources = {}, {}
        for subset, clips in catalog.subsets.items():
            if not (rows := sorted((c.file, numbers[c.label]) for c in clips if c.file)):
                continue
            # MMAction2's Kinetics lists are relative to videos_train and videos_val.
            base = f'videos_{subset}/'
            if not all(file.startswith(base) for file, _ in rows):
                base = ''
            source = ListFile(self.list_file(subset), self.originals / base)
            texts[source.list_file] = format_list((f.removeprefix(base), n) for f, n in rows)
            if copies:
                source = ListFile(self.repacked / source.list_file.name, self.repacked / 'videos')
                texts[source.list_file] = format_list((copies[file], n) for file, n in rows)
            sources[subset] = source._replace(length=len(rows))
        splits = sorted({int(subset[-1]) for subset in sources if 'split' in subset})
        ending = f'_split_{splits[0]}' if splits else ''
        first = {role: sources[role + ending] for role in SUBSETS if role + ending in sources}
        # Without training videos the config can still test, and training reports the missing list.
        first.setdefault('train', ListFile(self.list_file('train' + ending), self.originals))
        return texts | {
            self.label_map: ''.join(f'{name}\n' for name in catalog.classes),
            self.report: ''.join(f'{cause}: {video}\n' for cause, video in catalog.left_out),
            self.config: ready_config(catalog.official, catalog.classes, first, splits, options),
        }
