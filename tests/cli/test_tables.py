"""What a person reads in the terminal, from events that are made here."""

import math

from nrwatch.cli.output import Output
from nrwatch.cli.tables import CellTable, Verdicts, describe_event
from nrwatch.detection.events import Alarm, CellHit, Incident, Phase, Update
from nrwatch.io.events import to_record
from nrwatch.receiver import SearchConfig

SSB = {"pci": 1, "ssb_offset": 0, "scs": 15000, "period": 0.02, "crc_ok": True, "found": False}


def test_an_incident_gives_its_severity_phases_and_end():
    phases = Phase(1, 2, "tone", 12), Phase(2, 3, "barrage", 3)
    cells = (CellHit(7, 0, (0,)),)
    incident = Incident(1, 3, "barrage", 3, cells, 0, 1, True, 1, None, "major", phases, True)
    assert describe_event(to_record(incident)).splitlines() == [
        "incident    1.000 to   3.000 s  major: barrage, SJR +3.0 dB, PCI 7, PBCH still decodes, "
        "still on when watching ended",
        "  phase     1.000 to   2.000 s  tone, SJR +12.0 dB",
        "  phase     2.000 to   3.000 s  barrage, SJR +3.0 dB",
    ]


def test_an_update_is_one_line():
    update = Update(0, 9, "barrage", -12, (CellHit(7, 0, (0,)),), severity="critical")
    assert describe_event(to_record(update)).split() == (
        ["update", "9.000", "s", "critical:", "barrage,", "SJR", "-12.0", "dB,", "PCI", "7"]
    )


def test_a_late_alarm_with_no_cell_is_told_and_counted(capsys):
    alarm = Alarm(0, 9, "tone", math.nan, (), severity="critical")
    incident = Incident(0, 9, "tone", math.nan, (), 0, 1, False, severity="critical")
    with Output(SearchConfig(4e6), 40_000_000, as_json=False) as output:
        output.add([alarm, incident])
        output.finish(40_000_000)
    out, err = capsys.readouterr()
    assert "critical: tone, SJR unknown, no cell found, began at 0.000 s" in out
    assert "0 SSBs, 1 incident" in out and "PBCH" not in out
    assert "Likely cause: the jammer" in err


def test_unsure_ssbs_and_reasons_are_counted():
    ssbs = [SSB | {"verdict": "clear", "reason": "gain"}, *[SSB | {"verdict": "unsure"}] * 2]
    table, verdicts = CellTable(), Verdicts()
    verdicts.add(ssbs)
    for ssb in ssbs:
        table.add(ssb)
    assert str(verdicts) == "1 clear, 2 unsure; raised and let off: 1 gain"
    assert [line.split()[-1] for line in table.lines() if line] == ["Unsure", "2"]
