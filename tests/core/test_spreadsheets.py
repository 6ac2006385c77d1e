import csv

from msrf_mmaction.core.spreadsheets import write_csv


def test_text_never_becomes_a_formula_and_numbers_stay_numbers(tmp_path):
    write_csv(tmp_path / 'a.csv', [['=1+1', '\t@sum', '-x', '+x'], [-1.5, None, 'é, "a"\nb']])
    with open(tmp_path / 'a.csv', encoding='utf-8-sig', newline='') as file:
        rows = list(csv.reader(file))
    assert rows == [["'=1+1", "'\t@sum", "'-x", "'+x"], ['-1.5', '', 'é, "a"\nb']]
