from datetime import date

import pytest

from cadx.domain.errors import BadInputError
from cadx.domain.written_dates import DateColumn, DateOrder, could_mean, read_date


def test_dates_with_one_meaning():
    spellings = (
        "2024-03-14 | 20240314 | 14032024 | 14.03.2024 | 3/14/2024 9:05 AM | 14-Mar-2024 | 14-Mar-24 | 14MAR24 | "
        "14/03/24 | 3/14/24 | March 14th, 2024 | Thursday, 14 March 2024 | 2024年3月14日 | 45365 | 45365.0 | 45365,4 | "
        "14. März 2024 | 14 de março de 2024 | 2024-Mar-14 | 2024-03-14T23:30:00+01:00 | 202403140905 | '2024-03-14"
    )
    assert {text: read_date(text) for text in spellings.split(" | ")} == dict.fromkeys(
        spellings.split(" | "), date(2024, 3, 14)
    )


@pytest.mark.parametrize(
    "text", ["03/04/2024", "03.04.24", "24-03-14", "31/02/2024", "Mar 2024", "2024", "1 jui 2024", "", "9" * 5000]
)
def test_no_date_is_guessed(text):
    with pytest.raises(BadInputError):
        read_date(text)


def test_an_order_decides():
    assert [str(read_date("03/04/05", order)) for order in DateOrder] == ["2005-04-03", "2005-03-04", "2003-04-05"]
    with pytest.raises(BadInputError, match="not a day-first date"):
        read_date("03/14/2024", DateOrder.DAY_FIRST)


def test_a_column_shows_its_own_order_only_through_dates_spelled_alike():
    assert DateColumn(["14/03/2024", "4/3/2024", "2024-01-01", ""]).read("4/3/2024") == date(2024, 3, 4)
    assert DateColumn(["03/14/2024", "04/03/2024"]).read("04/03/2024") == date(2024, 4, 3)
    for others in (["14/03/2024", "03/14/2024"], ["14.03.2024"], ["14/03/24"]):
        with pytest.raises(BadInputError, match="2024-03-04 or 2024-04-03"):
            DateColumn([*others, "04/03/2024"]).read("04/03/2024")


def test_a_birth_date_without_its_century():
    assert all(could_mean(text, date(1970, 1, 2)) for text in ("2-Jan-70", "01/02/70", "25570"))
    assert not could_mean("3-Jan-70", date(1970, 1, 2))
