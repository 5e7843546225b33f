from validation import sweep


def test_random_degenerate_cases_are_refused_or_sound(capfd):
    failed = sweep.main(0, 1200)
    printed = capfd.readouterr().out
    assert not failed, printed
    assert int(printed.split()[0].replace(",", "")) > 800, "most cases should give a model"
