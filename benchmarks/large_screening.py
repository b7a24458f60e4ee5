"""A screening of any size, made from that of one photograph without scoring the rest."""

from pathlib import Path

from retina._io.spreadsheet import read_rows, write_rows
from retina.imaging.content import content_id
from retina.screening.folder import EVIDENCE, RESULTS, thumbnail_name
from retina.screening.listing import read_listing


def enlarge(out: Path, rows: int, files: int) -> list[str]:
    """Repeat the only row, as 0.jpg and so on. The first few exist as `files`. Returns their contents."""
    listing = read_listing(out)
    [first], [result], spots = listing.photographs, read_rows(out / RESULTS), list(read_rows(out / EVIDENCE))
    image, thumbnail = Path(first.file).read_bytes(), (out / result["thumbnail"]).read_bytes()
    listing.photographs, results = [], []
    for number in range(rows):
        name, trailer = f"{number}.jpg", b"%09d" % number
        file, content = Path(first.file).with_name(name), content_id(trailer)
        if number < files:
            file.write_bytes(image + trailer)
            content = content_id(image + trailer)
            (out / thumbnail_name(content)).parent.mkdir(exist_ok=True)
            (out / thumbnail_name(content)).write_bytes(thumbnail)
        size = len(image) + len(trailer)
        listing.photographs.append(first._replace(name=name, content=content, size=size, file=str(file)))
        results.append(result | {"path": name, "thumbnail": thumbnail_name(content)})
    listing.write(out)
    write_rows(out / RESULTS, list(result), (row.values() for row in results))
    evidence = ((spot | {"path": row["path"]}).values() for row in results for spot in spots)
    write_rows(out / EVIDENCE, list(spots[0]), evidence)
    return [each.content for each in listing.photographs]
