"""Published corpora that are recognised by their file names. Their emotion codes conflict, so each has a code table.

To add one, declare the attributes that `FilenameReader` documents, and register the class in catalog.py.
"""

from bench.corpora.readers.filename_reader import MATCH_NOTHING, FilenameReader
from bench.corpora.vocabulary import parse_code_table

EVEN_NUMBER_PATTERN = r"\d[02468]"


class Emodb(FilenameReader):
    """EmoDB, as wav/03a01Wa.wav"""

    title = "EmoDB"
    clip_count = 535
    speaker_pattern = "0[389]|1[0-6]"
    emotion_pattern = "[WLEAFTN]"
    path_pattern = r"(?P<speaker>\d\d)(?P<sentence>[ab]\d\d)(?P<emotion>[A-Z])[a-z]"
    code_tables = {"emotion": parse_code_table("W=angry L=bored E=disgusted A=fearful F=happy T=sad N=neutral")}
    female_pattern = "08|09|13|14|16"
    ignore_pattern = "/laryngo/[^/]*$"


class Ravdess(FilenameReader):
    """RAVDESS, as Actor_12/03-01-06-01-02-01-12.wav; --where channel=song selects song"""

    title = "RAVDESS"
    clip_count = 1440
    speaker_pattern = r"0[1-9]|1\d|2[0-4]"
    emotion_pattern = "0[1-8]"
    path_pattern = (
        r"0[123]-(?P<channel>0[12])-(?P<emotion>\d\d)-(?P<intensity>0[12])-"
        r"(?P<sentence>0[12])-0[12]-(?P<speaker>\d\d)"
    )
    code_tables = {
        "emotion": parse_code_table("01=neutral 02=calm 03=happy 04=sad 05=angry 06=fearful 07=disgusted 08=surprised"),
        "channel": parse_code_table("01=speech 02=song"),
        "intensity": parse_code_table("01=normal 02=strong"),
    }
    female_pattern = EVEN_NUMBER_PATTERN
    ignore_pattern = r"/0[12]-[^/]*$"  # the video editions
    default_where = {"channel": "speech"}


class Cremad(FilenameReader):
    """CREMA-D with the intended emotions, as AudioWAV/1001_DFA_ANG_XX.wav"""

    title = "CREMA-D"
    clip_count = 7442
    speaker_pattern = r"10(?:0[1-9]|[1-8]\d|9[01])"
    emotion_pattern = "ANG|DIS|FEA|HAP|NEU|SAD"
    path_pattern = r"(?P<speaker>\d{4})_(?P<sentence>[A-Z]{3})_(?P<emotion>[A-Z]{3})_(?P<intensity>LO|MD|HI|XX?)"
    code_tables = {"intensity": parse_code_table("LO=low MD=medium HI=high XX=unspecified X=unspecified")}
    id_format = "{speaker}_{sentence}_{emotion}_{intensity}"
    female_pattern = "10(?:0[2-46-9]|1[0238]|2[014589]|3[07]|4[3679]|5[2-68]|6[013]|7[2-689]|8[249]|91)"


class Tess(FilenameReader):
    """TESS, as OAF_back_angry.wav"""

    title = "TESS"
    clip_count = 2800
    speaker_pattern = "(?i:OAF?|YAF)"
    emotion_pattern = "(?i:angry|disgust|fear|happy|neutral|ps|sad)"
    path_pattern = r"(?i:(?P<speaker>[a-z]{2,3})_(?P<sentence>[a-z]+)_(?P<emotion>[a-z]+))"
    code_tables = {
        "speaker": parse_code_table("OA=OAF oa=OAF oaf=OAF yaf=YAF"),
        "emotion": parse_code_table("ps=surprised PS=surprised"),
    }
    id_format = "{speaker}_{sentence}_{emotion}"
    female_pattern = ".*"


class Savee(FilenameReader):
    """SAVEE, as AudioData/DC/a01.wav or ALL/DC_a01.wav"""

    title = "SAVEE"
    clip_count = 480
    speaker_pattern = "DC|JE|JK|KL"
    emotion_pattern = "sa|su|[adfhn]"
    path_pattern = r"(?P<speaker>[A-Z]{2})[/_]?(?P<emotion>[a-z]{1,2})(?P<number>\d\d)"
    code_tables = {"emotion": parse_code_table("a=angry d=disgusted f=fearful h=happy n=neutral sa=sad su=surprised")}
    id_format = "{speaker}_{emotion}_{number}"
    female_pattern = MATCH_NOTHING


class Esd(FilenameReader):
    """ESD, as 0011/Angry/0011_000401.wav, with or without its split directories"""

    title = "ESD"
    clip_count = 35000
    speaker_pattern = r"00(?:0[1-9]|1\d|20)"
    emotion_pattern = "Neutral|Angry|Happy|Sad|Surprise"
    path_pattern = (
        r"(?P<emotion>[A-Z][a-z]+)/(?:(?P<split>train|evaluation|test)/)?"
        r"(?=(?P<language>00\d\d))(?P<speaker>00\d\d)_\d{6}"
    )
    code_tables = {
        "language": {f"{number:04}": "zh" if number <= 10 else "en" for number in range(1, 21)},
        "split": {"evaluation": "dev"},
    }
    female_pattern = "00(?:0[12379]|1[5-9])"


class Shemo(FilenameReader):
    """ShEMO, as female/F21N05.wav"""

    title = "ShEMO"
    clip_count = 3000
    speaker_pattern = r"F(?:[0-2]\d|3[01])|M(?:[0-4]\d|5[0-6])"
    emotion_pattern = "[AFHNSW]"
    path_pattern = r"(?P<speaker>[FM]\d\d)(?P<emotion>[A-Z])\d+"
    code_tables = {"emotion": parse_code_table("A=angry F=fearful H=happy N=neutral S=sad W=surprised")}
    female_pattern = "F.*"


class Urdu(FilenameReader):
    """URDU, as Angry/SM1_F10_A010.wav"""

    title = "URDU"
    clip_count = 400
    speaker_pattern = r"SF(?:\d|1[01])|SM(?:1?\d|2[0-7])"
    emotion_pattern = "[AHNS]"
    path_pattern = r"(?P<speaker>S[MF]\d+)_F\d+_(?P<emotion>[A-Z])\d+"
    code_tables = {"emotion": parse_code_table("A=angry H=happy N=neutral S=sad")}
    female_pattern = "SF.*"


class Cafe(FilenameReader):
    """CaFE, as Peur/Fort/12-P-2-5.wav"""

    title = "CaFE"
    clip_count = 936
    speaker_pattern = "0[1-9]|1[0-2]"
    emotion_pattern = "[CDJNPST]"
    path_pattern = r"(?P<speaker>\d\d)-(?P<emotion>[A-Z])-(?P<intensity>[12])-(?P<sentence>[1-6])"
    code_tables = {
        "emotion": parse_code_table("C=angry D=disgusted J=happy N=neutral P=fearful S=surprised T=sad"),
        "intensity": parse_code_table("1=mild 2=strong"),
    }
    female_pattern = EVEN_NUMBER_PATTERN


class Jl(FilenameReader):
    """The JL corpus, as JL(wav+txt)/female1_angry_10a_1.wav"""

    title = "JL corpus"
    clip_count = 2400
    speaker_pattern = "(?:fe)?male[12]"
    emotion_pattern = "angry|excited|happy|neutral|sad|anxious|apologetic|assertive|concerned|encouraging"
    path_pattern = r"(?P<speaker>(?:fe)?male\d+)_(?P<emotion>[a-z]+)_(?P<sentence>\d+)(?P<session>[ab])_[12]"
    female_pattern = "female."
    preferred_directory = "JL(wav+txt)"


class Emovo(FilenameReader):
    """EMOVO, as f2/gio-f2-b2.wav"""

    title = "EMOVO"
    clip_count = 588
    speaker_pattern = "[fm][123]"
    emotion_pattern = "dis|gio|neu|pau|rab|sor|tri"
    path_pattern = r"(?P<emotion>[a-z]{3})-(?P<speaker>[fm]\d+)-(?P<sentence>[blnd]\d)"
    code_tables = {
        "emotion": parse_code_table("dis=disgusted gio=happy neu=neutral pau=fearful rab=angry sor=surprised tri=sad")
    }
    female_pattern = "f."


class Subesco(FilenameReader):
    """SUBESCO, as F_10_FAHMEE_S_6_FEAR_5.wav"""

    title = "SUBESCO"
    clip_count = 7000
    speaker_pattern = "[FM]_(?:0[1-9]|10)"
    emotion_pattern = "ANGRY|DISGUST|FEAR|HAPPY|NEUTRAL|SAD|SURPRISE"
    path_pattern = (
        r"(?P<speaker>[FM]_\d\d)_[A-Z]+_S_(?P<sentence>\d+)_"
        r"(?P<emotion>[A-Z]+)_(?P<take>\d)\]?"
    )
    id_format = "{speaker}_{sentence}_{emotion}_{take}"
    female_pattern = "F.*"
