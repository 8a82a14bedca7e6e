"""Decide which classes are aircraft, and of what kind, from their names."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from planespotter.schemas.errors import UsageError
from planespotter.schemas.kinds import KINDS, Kind

Role = Literal["aircraft", "ground", "ignored", "area"]
"""An `ignored` object is learned neither way. An `area` outlines the ground that was labelled."""


class Meaning(NamedTuple):
    role: Role
    kind: Kind | None = None

    def __str__(self) -> str:
        if self.role == "aircraft":
            return f"taken, as {self.kind}" if self.kind else "taken"
        return {
            "ground": "not taken",
            "ignored": "not taken, nor learned as ground",
            "area": "the labelled area",
        }[self.role]


def _words(text: str) -> re.Pattern[str]:
    """In `text`, an underscore stands for a space that may be left out."""
    choices = "|".join(word.replace("_", " ?") for word in text.split())
    return re.compile(rf"\b(?:{choices})(?:e?s)?\b")


_KINDS: dict[Kind, re.Pattern[str]] = {
    "military_large": _words(
        r"bomber military_large large_military military_(transport|cargo|tanker) awacs? airlifter"
        r" (k?c|b|e|p)_(1|2|3|5|8|10|17|52|130|135)(_[a-z])? (tu|il|an)_\d{2,3} a_400_m"
    ),
    "fighter": _words(
        r"fighter interceptor military_trainer (f|fa|su|mig|j)_\d{1,2}(_[a-z])? typhoon rafale"
    ),
    "business_jet": _words(
        "(business|private|corporate|executive|biz)_jet gulfstream learjet citation"
    ),
    "wide_body": _words(r"wide_body(_jet)? jumbo a_3[013-8]0 (boeing|b)_7[4678]\d md_11"),
    "narrow_body": _words(
        r"narrow_body(_jet)? regional_jet a_(220|31[89]|32[01]) (boeing|b)_7[1235]\d"
        r" c_919 arj_21 crj e_1[79][05]"
    ),
    "turboprop": _words(r"turbo_prop atr(_\d\d)? dash_8"),
    "light": _words(
        r"^light$ light_(air)?(craft|plane) cessna piper general_aviation"
        r" glider sailplane unpowered"
    ),
}
_ROLES: dict[Role, re.Pattern[str]] = {
    "aircraft": _words(
        "air_craft (air|aero|sea|bi|war)?_plane airliner jet(liner)? "
        "fixed_wing boeing airbus embraer"
        " propeller prop transport freighter trainer charted chartered avion flugzeug aereo"
    ),
    "ignored": _words(
        "helicopter heli rotorcraft rotary_wing drone uav ignored? difficult unsure dont_care"
    ),
    "area": _words(
        "aoi roi label+ed_area area_of_interest ^area$ ^extent$ ^footprint$ ^searched$ boundary"
    ),
    "ground": _words(
        "vehicle car truck van bus trailer tractor train locomotive "
        "motorcycle bicycle person people"
        " ship boat vessel (motor|tug|sail)boat warship barge ferry "
        "yacht carrier (oil|fuel)_tanker ski"
        " building house hangar shed hut tent terminal tower facility roof shelter pylon windmill"
        " (wind_)?turbine chimney crane excavator loader grader "
        "mixer stacker bulldozer container tank"
        " storagetank pool harbou?r port dam (jet_?)?bridge jetway "
        "overpass road runway taxiway apron"
        " airport airfield helipad stand lot site area station "
        "roundabout intersection stadium court"
        " field diamond tree vegetation water cloud shadow background negative stair engine"
    ),
}
_NEGATED = re.compile(r"^(no|non|not)\b")


def meaning_of(name: str) -> Meaning | None:
    """The last known word decides: a cargo plane is a plane, and an aircraft hangar is not."""
    text = (
        re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)|(?<=\d)(?=[A-Za-z])|[\W_]+", " ", name)
        .lower()
        .strip()
    )
    if re.fullmatch(r"[bce] \d", text):  # as likely the serial number of a class
        return None
    kind = next((kind for kind, pattern in _KINDS.items() if pattern.search(text)), None)
    patterns = [*_ROLES.items(), *([("aircraft", _KINDS[kind])] if kind else [])]
    found = [
        (each.end(), -each.start(), role)
        for role, pattern in patterns
        for each in pattern.finditer(text)
    ]
    if not found:
        return None
    role = "ground" if _NEGATED.match(text) else max(found)[2]
    return Meaning("aircraft", kind) if role == "aircraft" else Meaning(role)  # type: ignore[arg-type]


def choose_classes(
    classes: Iterable[tuple[str, str]],
    chosen: Sequence[str],
    source: object,
    option: str = "--classes",
) -> dict[tuple[str, str], Meaning]:
    """Return the meaning of each name and hint. `chosen`, NAME or NAME=KIND, overrules."""
    meanings = {(name, hint): _hinted(name, hint) for name, hint in classes}
    if chosen:
        wanted = {
            name.strip().lower(): kind.strip()
            for name, _, kind in (each.partition("=") for each in chosen)
        }
        if wrong := set(wanted.values()) - {"", *KINDS}:
            raise UsageError(
                f"{option}: {wrong.pop()} is not a kind. Use one of {', '.join(KINDS)}."
            )
        return {
            key: _overruled(meaning, wanted.get(key[0].lower()))
            for key, meaning in meanings.items()
        }
    # A lone class is the user's aircraft. So is no class, among aircraft of known kinds.
    others = {
        name: meaning
        for (name, _), meaning in meanings.items()
        if not (meaning and meaning.role == "area")
    }
    all_aircraft = all(
        meaning and meaning.role != "ground" for name, meaning in others.items() if name
    )
    unknown = sorted(
        name
        for name, meaning in others.items()
        if not meaning and len(others) > 1 and (name or not all_aircraft)
    )
    if unknown:
        aircraft = sorted(
            name for name, meaning in others.items() if meaning and meaning.role == "aircraft"
        )
        raise UsageError(
            f"{source}: cannot tell which classes are aircraft among: "
            f"{', '.join(name or '(none)' for name in unknown[:40])}. "
            f"Name every class that is with {option}, as in "
            f'{option} "{",".join(aircraft + unknown[:40])}", less any that are not.'
        )
    return {key: meaning or Meaning("aircraft") for key, meaning in meanings.items()}


def check_chosen(chosen: Sequence[str], names: Iterable[str], option: str = "--classes") -> None:
    known = {name.lower(): name for name in names}
    if missing := [each for each in chosen if each.partition("=")[0].strip().lower() not in known]:
        raise UsageError(
            f"{option}: no class is named {missing[0]}. There are: "
            f"{', '.join(sorted(known.values())[:60])}."
        )


def _hinted(name: str, hint: str) -> Meaning | None:
    own, second = meaning_of(name), meaning_of(hint)
    if own and own.role == "aircraft" and not own.kind and second and second.kind:
        return second
    # COCO's own aeroplanes are vehicles, so only a hint of aircraft is trusted.
    return own or (second if second and second.role != "ground" else None)


def _overruled(meaning: Meaning | None, kind: str | None) -> Meaning:
    if kind is None:
        return meaning if meaning and meaning.role in ("area", "ignored") else Meaning("ground")
    return Meaning(
        "aircraft", next((each for each in KINDS if each == kind), meaning and meaning.kind)
    )
