"""What browsers take a charset's label to mean, by the WHATWG Encoding Standard."""

from __future__ import annotations

import re

# Python's nearest codec, and its labels without their punctuation.
_LABELS = {
    "utf-8": "utf8 unicode11utf8 unicode20utf8 xunicode20utf8",
    "utf-16-le": "utf16 utf16le csunicode iso10646ucs2 ucs2 unicode unicodefeff",
    "utf-16-be": "utf16be unicodefffe",
    **{f"cp{n}": f"cp{n} windows{n} xcp{n}" for n in (1250, 1251, 1253, 1255, 1256, 1257, 1258)},
    "cp1252": "cp1252 windows1252 xcp1252 ansix341968 ascii usascii cp819 ibm819 xuserdefined "
    "iso88591 iso885911987 csisolatin1 isoir100 l1 latin1",
    "cp1254": "cp1254 windows1254 xcp1254 iso88599 iso885991989 csisolatin5 isoir148 l5 latin5",
    "cp866": "866 cp866 csibm866 ibm866",
    "cp874": "dos874 iso885911 tis620 windows874",
    "iso8859-2": "iso88592 iso885921987 csisolatin2 isoir101 l2 latin2",
    "iso8859-3": "iso88593 iso885931988 csisolatin3 isoir109 l3 latin3",
    "iso8859-4": "iso88594 iso885941988 csisolatin4 isoir110 l4 latin4",
    "iso8859-5": "iso88595 iso885951988 csisolatincyrillic cyrillic isoir144",
    "iso8859-6": "iso88596 iso885961987 iso88596e iso88596i csiso88596e csiso88596i "
    "csisolatinarabic arabic asmo708 ecma114 isoir127",
    "iso8859-7": "iso88597 iso885971987 csisolatingreek greek greek8 suneugreek ecma118 elot928 "
    "isoir126",
    "iso8859-8": "iso88598 iso885981988 iso88598e iso88598i csiso88598e csiso88598i "
    "csisolatinhebrew hebrew isoir138 logical visual",
    "iso8859-10": "iso885910 csisolatin6 isoir157 l6 latin6",
    "iso8859-13": "iso885913",
    "iso8859-14": "iso885914",
    "iso8859-15": "iso885915 csisolatin9 l9",
    "iso8859-16": "iso885916",
    "koi8-r": "koi8r koi8 koi cskoi8r",
    "koi8-u": "koi8u koi8ru",
    "mac-roman": "macintosh mac csmacintosh xmacroman",
    "mac-cyrillic": "xmaccyrillic xmacukrainian",
    "gb18030": "gb18030 gbk xgbk gb2312 gb231280 csgb2312 csiso58gb231280 chinese isoir58",
    "big5hkscs": "big5 big5hkscs cnbig5 csbig5 xxbig5",
    "euc_jis_2004": "eucjp xeucjp cseucpkdfmtjapanese",
    "iso2022_jp_ext": "iso2022jp csiso2022jp",
    "cp932": "shiftjis csshiftjis sjis xsjis ms932 mskanji windows31j",
    "cp949": "euckr cseuckr ksc5601 ksc56011987 ksc56011989 csksc56011987 korean isoir149 "
    "windows949",
}


def codec_for(label: str | None) -> str | None:
    name = re.sub(r"[^a-z0-9]", "", (label or "").lower())
    return next((codec for codec, labels in _LABELS.items() if name in labels.split()), None)
