"""Payees from sheets. The files in fixtures/sheets were saved by LibreOffice."""

import io
import json
import pickle
import random
import zipfile
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from starwheel import strkeys
from starwheel.jobfiles import BadJobFile
from starwheel.jobfiles.sheets import MAX_SHEET_BYTES, Unclear, read_sheet
from starwheel.model.payees import MAX_PAYEES, Payee, read_payees
from starwheel.model.tokens import Token
from support.treasury import USD, address

FIXTURES = Path(__file__).parent / "fixtures/sheets"
KINDS = json.loads((FIXTURES / "kinds.json").read_text("utf-8"))
A, B, C = map(address, range(3))
USDC = Token(USD.contract, "USDC", 7)
NAMED = {
    "total-disagrees": ["Row 4", "is 300", "to 30."],
    "ambiguous-separator": ["Row 2", "1250 (", "1.25 ("],
    "same-row-twice": ["Row 4", "row 2"],
    "typo-in-address": ["Row 3", "mistyped"],
    "negative": ["Row 2", "'-5'"],
    "memo": ["carries no memo", "M… address"],
    "two-amount-columns": ["gross amount", "net amount"],
}


def fixture(name):
    return (FIXTURES / name).read_bytes()


def column(*amounts, heading="Amount"):
    return f"Address\t{heading}\n" + "".join(f"{address(n)}\t{each}\n" for n, each in enumerate(amounts))


def amounts(*args):
    return [payee.amount for payee in read_sheet(*args).payees]


def refusal(*args):
    with pytest.raises(BadJobFile) as raised:
        read_sheet(*args)
    return raised.value


def workbook(value, number_format="General", **style):
    book, file = Workbook(), io.BytesIO()
    book.active.append([A, value])
    for name, setting in {"number_format": number_format, **style}.items():
        setattr(book.active["B1"], name, setting)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind["id"])
def test_each_kind(kind):
    data = kind["text"].encode(kind.get("encoding", "utf-8"))
    if "payees" in kind:
        assert [{"to": each.to, "amount": each.amount} for each in read_sheet(data).payees] == kind["payees"]
    else:
        assert [part for part in NAMED[kind["id"]] if part not in str(refusal(data))] == []


@pytest.mark.parametrize(
    ("text", "name", "reference"),
    [
        (f"email,id,amount,paymentID,walletAddress,walletAddressMemo\na@b.c,4,10.5,P1,{A},", "a@b.c", "P1"),
        (f"Recipient,Amount,Currency code,Reference ID,Recipient wallet\n{A},10.5,USD,R1,PayPal", "", "R1"),
        (f"{A},10.5,USD,ID001,Thanks", "Thanks", "ID001"),
        (
            "name,paymentReference,amountCurrency,amount,sourceCurrency,targetCurrency,address\n"
            f"Ada,R1,target,10.5,GBP,USD,{A}",
            "Ada",
            "R1",
        ),
        (f"token_type,token_address,receiver,amount,id\nerc20,{USD.contract},{A},10.5,", "", ""),
        (f"{A} 10.5", "", ""),
        (f"{A}=10.5", "", ""),
        (f"Zoe\u0308\t{A}\t10.5", "Zo\u00eb", ""),
        (f"Ada King {A} 10,50", "Ada King", ""),
        (f"sep=;\nVorname;Name;Adresse;Betrag;Verwendungszweck\nAda;King;{A};10,50;007", "Ada King", "007"),
        (f"Bénéficiaire;Compte;Montant (USD);Référence\nAda;{A};10,5;F-1", "Ada", "F-1"),
        (f"Nombre,Dirección,Importe,Fecha\nAda,{A},10.5,05.01.2027", "Ada", ""),
        (f"#,Payee,Home address,Stellar,Hours,Amount after tax\n1,Ada,1 High St,{A},3,10.5", "Ada", ""),
        (f'From,To,January,Ref\n{B},{A},10.5,="007"', "", "007"),
        (f"| Name | Address | Amount |\n| Ada | \u200b{A} | 10.5 |", "Ada", ""),
    ],
)
def test_the_headings_of_people_and_of_other_tools(text, name, reference):
    assert read_sheet(text, USDC).payees == [Payee(A, "10.5", name, reference)]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["1,250", "0.5"], ["1250", "0.5"]),
        (["1,250", "0,5"], ["1.25", "0.5"]),
        (["1.250", "1.000.000"], ["1250", "1000000"]),
        (["1\u202f250,50", "1 250", "80,-"], ["1250.5", "1250", "80"]),
        (["1'250.50", "1,25,000.00", ".5", "1E-07"], ["1250.5", "125000", "0.5", "0.0000001"]),
        (["$1,250.50", "80 USDC", "USD 3", "0.125"], ["1250.5", "80", "3", "0.125"]),
        (["123,456,789,012.123456789012345678"], ["123456789012.123456789012345678"]),
    ],
)
def test_a_column_settles_its_numbers(written, read):
    assert amounts(column(*written)) == read


@pytest.mark.parametrize(
    "bad",
    [
        *("(5)", "5-", "\u22125", "-$5", "0", "", "5k", "1.5M", "5 Jan", "2027-01-05", "05.01.2027", "1/2"),
        *("5%", "1.23E+11", "NaN", "#REF!", "=A1", "12,34,5", "1 2", "0.12345678", "€5", "5 XLM", "80,5"),
    ],
)
def test_what_is_no_amount_of_the_token_is_refused(bad):
    assert [problem.row for problem in refusal(column("1.5", "2.5", bad), USDC).problems] == [4]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (column("1.25E+03"), "shortened"),
        (column("5 USDC", "6 USDT"), "one token"),
        (column("5", heading="Amount (EUR)"), "Nothing is converted"),
        (column("5", heading="Amount in stroops"), "whole tokens"),
        (f"address,amount,token\n{A},5,{address(9, 'C')}", "Nothing is converted"),
        (f"address,amount\n{A},1,250.50", "split"),
        (f"address,amount,note\n{A},1,250.50,", "split"),
        (f"name,address,amount\nAda,{A},5\nBo,,6", "address is missing"),
        (f"0x1234,5\n{A},6", "no address"),
        (f"name,address,amount\n# Ada,{A},5", "comment"),
        (f'name,address,amount\n"Ada,{A},5\nBo",{B},6', "stray double quote"),
        (f"address,amount,ref\n{A},5,1.23457E+17", "shortened"),
        (f"address,amount\n{A},5\n{B},6\n,12", "add up to 11"),
        ("address,amount\n", "no payees"),
    ],
)
def test_a_mistake_is_named(text, cause):
    assert cause in str(refusal(text, USD))


def test_every_bad_row_is_reported_at_once():
    text = f"address,amount\n{A},1.250\n{B[:-1]},5\n{C},-1\n{A},7\n"
    assert [problem.row for problem in refusal(text).problems] == [2, 3, 4, 5]


def test_a_secret_key_is_refused_in_any_cell_and_never_repeated():
    secret = strkeys.new_secret()
    for text in (f"{secret},5", f"address,amount,notes\n{A},5,{secret}"):
        assert "secret key" in (message := str(refusal(text))) and secret[5:20] not in message


def test_subtotals_and_remarks_are_passed_over_and_said():
    sheet = read_sheet(f"Name,Address,Amount\nStaff\nA,{A},1\nSubtotal,,1\nB,{B},2\nSubtotal,,2\nTotal,,3")
    assert (sheet.rows, sheet.total, len(sheet.notes)) == ([3, 5], "3", 1)


@pytest.mark.parametrize(
    ("data", "answers", "total"),
    [
        (column("1,250"), {"decimal mark": ","}, "1.25"),
        (f"address,Gross,Auszahlung\n{A},100,80", {"amount": "C"}, "80"),
        (f"address,Amount (EUR),USDC\n{A},100,108", {"amount": "C"}, "108"),
        (f"{A},{B},5", {"address": "B"}, "5"),
        (fixture("two-months.xlsx"), {"worksheet": "February"}, "9"),
        (fixture("two-months.xlsx"), {"worksheet": "January", "hidden rows": "shown"}, "5"),
        (fixture("two-months.xlsx"), {"worksheet": "January", "hidden rows": "all"}, "7"),
    ],
    ids=range(7),
)
def test_what_is_unclear_is_asked(data, answers, total):
    choices = {}
    for topic, value in answers.items():
        asked = pickle.loads(pickle.dumps(refusal(data, None, choices)))
        assert isinstance(asked, Unclear) and (asked.question.topic, len(asked.question.options)) == (
            topic,
            2,
        )
        choices[topic] = value
    assert read_sheet(data, None, choices).total == total


@pytest.mark.parametrize("name", ["payroll.xlsx", "payroll.csv"])
def test_a_payroll_is_read_as_libreoffice_shows_it(name):
    sheet = read_sheet(fixture(name), USD)
    payees = [(A, "1250.5", "Jürgen", "0007"), (B, "0.3", "Bo", "0042"), (C, "0.1", "Cy", "0099")]
    assert (sheet.payees, sheet.rows, sheet.total) == (payees, [4, 5, 6], "1250.9")
    assert "Nothing is converted" in str(refusal(fixture(name), Token("", "EURC", 7)))


def test_cells_that_are_not_what_they_show_are_refused():
    causes = ["shows 33.33", "a date", "#DIV/0!", "negative", "percentage"]
    problems = refusal(fixture("mistakes.xlsx")).problems
    assert all(cause in problem.message for cause, problem in zip(causes, problems, strict=True))
    assert "no saved value" in str(refusal(workbook("=1+1")))
    assert "15 digits" in str(refusal(workbook(12345678901234567)))
    assert "in thousands" in str(refusal(workbook(5000, "#,##0,")))
    assert "struck through" in str(refusal(workbook(5, font=Font(strike=True))))
    assert amounts(workbook(1000.1 - 1000)) + amounts(workbook(1.234)) == ["0.1", "1.234"]


def test_the_limits():
    assert len(amounts(column(*["1"] * MAX_PAYEES))) == MAX_PAYEES
    assert "5,001 payees" in str(refusal(column(*["1"] * (MAX_PAYEES + 1))))
    assert "10 MB" in str(refusal(bytes(MAX_SHEET_BYTES + 1)))
    assert "cells" in str(refusal("\n" * 1_000_000))
    with zipfile.ZipFile(file := io.BytesIO(workbook(1)), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(31_000_000))
    assert "Unpacked" in str(refusal(file.getvalue()))


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_file_is_refused_or_gives_valid_payees(seed):
    chance = random.Random(seed)
    samples = [kind["text"].encode() for kind in KINDS] + [fixture("payroll.xlsx")]
    for _ in range(400):
        data = bytearray(chance.choice(samples))
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 3)] = chance.choices(b",;\t\n\"'. 09-(#$=E\x00\xff", k=2)
        with suppress(BadJobFile):
            payees = read_sheet(bytes(data)).payees
            assert read_payees([payee.written() for payee in payees]) == payees, (seed, data)


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "'."])
def test_random_amounts_are_read_exactly_or_asked_about(marks):
    chance, read = random.Random(marks), 0
    for _ in range(100):
        values = [
            Decimal(chance.randint(1, 10 ** chance.randint(1, 9))).scaleb(-chance.randint(0, 4)) for _ in "ab"
        ]
        with suppress(Unclear):
            found = amounts(column(*(f"{each:,f}".translate(str.maketrans(",.", marks)) for each in values)))
            assert list(map(Decimal, found)) == values
            read += 1
    assert read > 70
