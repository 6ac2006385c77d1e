"""The paths and contents of a prepared dataset's files. Lists are named as in MMAction2."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...annotations.catalog import SUBSETS, Catalog, Clip, labels_by_sample
from ...annotations.holdout import group_numbers
from ...annotations.lists import Entry, format_csv_list, format_list
from ...annotations.official import CLASS_COUNTS
from ...core.files import PathLike
from .config import ConfigOptions, ListFile, ready_config


def _list_text(path: Path, rows: Sequence[Entry]) -> str:
    if path.suffix == '.csv':
        return format_csv_list(rows)
    return format_list((row.video, *row.labels) for row in rows)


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

    def csv_file(self, subset: str, *, has_spans: bool) -> Path:
        return self.folder / f'{self.dataset}_{subset}_{"spans" if has_spans else "groups"}.csv'

    def used_list(self, subset: str, options: ConfigOptions) -> Path:
        """Return the list that the config reads: a CSV where it needs times or groups."""
        if options.has_spans or (options.recipe == 'small' and subset.startswith('train')):
            return self.csv_file(subset, has_spans=options.has_spans)
        return self.list_file(subset)

    def paths(self, subsets: Sequence[str], *, has_spans: bool) -> list[Path]:
        tables = (self.csv_file(subset, has_spans=has_spans) for subset in subsets)
        return [self.config, self.label_map, self.report, *map(self.list_file, subsets), *tables]

    def texts(
        self,
        catalog: Catalog,
        used: Mapping[str, Sequence[Clip]],
        digests: Mapping[str, str],
        copies: Mapping[str, str],
        options: ConfigOptions,
    ) -> dict[Path, str]:
        """Return each file's text. Repacked `copies` get their own lists, which the config uses.

        Args:
            used: The clips of each subset that the config reads.
        """
        numbers = {name: number for number, name in enumerate(catalog.classes)}
        texts = {}

        def add_list(subset: str, clips: Sequence[Clip], path: Path) -> ListFile:
            groups = group_numbers(clips, digests) if path.suffix == '.csv' else {}
            rows = [
                Entry(
                    0,
                    file,
                    tuple(sorted(map(numbers.__getitem__, labels))),
                    str(groups.get(file)),
                    times,
                )
                for (file, times), labels in labels_by_sample(clips).items()
            ]
            # MMAction2's Kinetics lists are relative to videos_train and videos_val.
            base = f'videos_{subset}/'
            if not all(row.video.startswith(base) for row in rows):
                base = ''
            texts[path] = _list_text(
                path, [r._replace(video=r.video.removeprefix(base)) for r in rows]
            )
            if not copies:
                return ListFile(path, self.originals / base)
            path = self.repacked / path.name
            texts[path] = _list_text(path, [row._replace(video=copies[row.video]) for row in rows])
            return ListFile(path, self.repacked / 'videos')

        for subset, clips in catalog.subsets.items():
            if clips and not catalog.has_spans:
                add_list(subset, clips, self.list_file(subset))
        sources = {
            subset: add_list(subset, clips, self.used_list(subset, options))
            for subset, clips in used.items()
            if clips
        }
        splits = sorted({int(subset[-1]) for subset in sources if 'split' in subset})
        ending = f'_split_{splits[0]}' if splits else ''
        first = {role: sources[role + ending] for role in SUBSETS if role + ending in sources}
        # Without training videos the config can still test, and training reports the missing list.
        first.setdefault(
            'train', ListFile(self.used_list('train' + ending, options), self.originals)
        )
        return texts | {
            self.label_map: ''.join(f'{name}\n' for name in catalog.classes),
            self.report: ''.join(f'{cause}: {video}\n' for cause, video in catalog.left_out),
            self.config: ready_config(catalog.official, catalog.classes, first, splits, options),
        }
