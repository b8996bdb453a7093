import pytest

from pm.documents.file_names import (
    AMONG_OTHER_WORDS,
    ENDS_LIKE_A_LANGUAGE,
    LOOKS_LIKE_A_TITLE,
    MAY_BE_PART_OF_THE_SKU,
    NameReader,
    ParsedName,
)

READER = NameReader(["en", "de_CH", "fr"])


@pytest.mark.parametrize(
    ("name", "sku", "locale"),
    [
        ("SOLV-5.pdf", "SOLV-5", ""),
        ("SOLV-5_de.pdf", "SOLV-5", "de"),
        ("solv-5_DE.PDF", "solv-5", "de"),
        ("SOLV-5_de-DE.pdf", "SOLV-5", "de_DE"),
        ("SOLV-5_de_at.pdf", "SOLV-5", "de_AT"),
        ("SOLV-5_en-UK.pdf", "SOLV-5", "en_GB"),
        ("SOLV-5_deu.pdf", "SOLV-5", "de"),
        ("SOLV-5_GER.pdf", "SOLV-5", "de"),
        ("SOLV-5_Deutsch.pdf", "SOLV-5", "de"),
        ("SOLV-5_franc\u0327ais.pdf", "SOLV-5", "fr"),
        ("SOLV-5_de (1).pdf", "SOLV-5", "de"),
        ("SOLV-5_de.pdf.pdf", "SOLV-5", "de"),
        ("SOLV_5_L_de.pdf", "SOLV_5_L", "de"),
        ("SOLV_5_L.pdf", "SOLV_5_L", ""),
        ("KIT_IT_de.pdf", "KIT_IT", "de"),
        ("GLUE_50_ML.pdf", "GLUE_50_ML", ""),
        ("GLUE_50_ML_fr.pdf", "GLUE_50_ML", "fr"),
        ("SHIRT_XL.pdf", "SHIRT_XL", ""),
        ("CAP_RED.pdf", "CAP_RED", ""),
        ("BOLT_2_IN.pdf", "BOLT_2_IN", ""),
        ("PLUG-IT.pdf", "PLUG-IT", ""),
        ("O\u0308L 1.5_de.pdf", "ÖL 1.5", "de"),
        ("00123_en.pdf", "00123", "en"),
        ("SOLV-5_it.pdf", "SOLV-5", "it"),
        ("SOLV-5_pt-BR.pdf", "SOLV-5", "pt_BR"),
        ("SOLV-5_zh-CN.pdf", "SOLV-5", "zh_Hans_CN"),
        ("de.pdf", "de", ""),
    ],
)
def test_a_name_is_read_as_it_was_meant(name, sku, locale):
    assert READER.read(name, ()) == ParsedName(sku, locale)


@pytest.mark.parametrize(
    ("name", "locale"),
    [
        ("SOLV-5-de.pdf", "de"),
        ("SOLV-5 DE.pdf", "de"),
        ("SOLV-5 - de.pdf", "de"),
        ("SOLV-5.de.pdf", "de"),
        ("SOLV-5_IT.pdf", "it"),
        ("SOLV-5_lb.pdf", "lb"),
        ("SOLV-5-pt-BR.pdf", "pt_BR"),
    ],
)
def test_an_unusual_ending_is_in_doubt_unless_the_sku_is_known(name, locale):
    assert READER.read(name, ()) == ParsedName("SOLV-5", locale, MAY_BE_PART_OF_THE_SKU)
    assert READER.read(name, {"solv-5"}) == ParsedName("SOLV-5", locale)


def test_a_name_that_reads_like_a_title_is_in_doubt_unless_it_is_a_known_sku():
    assert READER.read("Datenblatt Aceton_de.pdf", ()) == ParsedName("Datenblatt Aceton", "de", LOOKS_LIKE_A_TITLE)
    assert READER.read("RED PAINT.pdf", {"red paint"}) == ParsedName("RED PAINT")


def test_a_known_sku_keeps_an_ending_that_looks_like_a_language():
    assert READER.read("PLUG_DE.pdf", {"plug_de"}) == ParsedName("PLUG_DE")
    assert READER.read("PLUG_DE_de.pdf", {"plug_de"}) == ParsedName("PLUG_DE", "de")
    assert READER.read("PLUG_DE.pdf", {"plug_de", "plug"}) == ParsedName("PLUG_DE", "", ENDS_LIKE_A_LANGUAGE)
    assert READER.read("PLUG_DE_de.pdf", {"plug_de", "plug"}) == ParsedName("PLUG_DE", "de", MAY_BE_PART_OF_THE_SKU)


@pytest.mark.parametrize(
    ("name", "sku", "locale"),
    [
        ("SDB_Aceton_CH-0004_v5.0_DE.pdf", "CH-0004", "de"),
        ("CH-0004_en_v2.pdf", "CH-0004", "en"),
        ("CH-0004 de-CH 2026-03-01.pdf", "CH-0004", "de_CH"),
        ("FR_FDS_CH-0004.pdf", "CH-0004", "fr"),
        ("CH-0004_de_final.pdf", "CH-0004", "de"),
        ("CH-0004-XL_de.pdf", "CH-0004-XL", "de"),
        ("CH-0005_en_rev3.pdf", "CH-0005", "en"),
        ("PUMP-V2_de.pdf", "PUMP-V2", "de"),
    ],
)
def test_a_name_with_other_words_or_a_version_is_read_and_flagged(name, sku, locale):
    assert READER.read(name, {"ch-0004"}) == ParsedName(sku, locale, AMONG_OTHER_WORDS)
