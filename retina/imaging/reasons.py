"""What users are told about a file that is not scored: the cause, then the remedy.

These are fixed texts, so that no file name, header value or decoder message can reach a table through them.
"""

from retina.imaging.limits import MAX_FILE_BYTES, MAX_PIXELS, MIN_DIAMETER

# Not an image
OTHER_FILE = "This file is not a photograph."
PDF = "This is a PDF document. If it shows a fundus photograph, export that as JPEG or DICOM."
ARCHIVE = "This is an archive. If it holds photographs, unpack it first."
MAC_COMPANION = "This is a hidden file that macOS adds to a folder, not a photograph."
DICOM_INDEX = "This is the index of a DICOM folder (DICOMDIR), not a photograph."
DICOM_DOCUMENT = "This DICOM file holds a report or measurements, not a photograph."
OCT = "This is an OCT scan. Only colour fundus photographs can be screened."
OTHER_SCAN = "This is another kind of scan. Only colour fundus photographs can be screened."

# Another kind of photograph, by its DICOM tags
TAGGED_WIDE_FIELD = "This is a wide-field photograph. Only standard fields of up to 60° can be screened."
TAGGED_TWO_COLOURS = "This picture was made with two colours only. Use a full-colour fundus photograph."

# Unreadable
MISSING = "The file was not found. Check its name, and that its drive is connected."
NO_ACCESS = "The file could not be opened. Check that you may read it and that its drive is connected."
EMPTY = "The file is empty. Copy or export it again."
DAMAGED = "The file is damaged or was only partly copied. Copy or export it again."
MISNAMED = "The file is named like a photograph but does not hold one. Copy or export it again."
UNSUPPORTED = "The picture is stored in a format that cannot be read. Export it as JPEG, PNG or TIFF."
SEVERAL_PICTURES = "The file holds several pictures. Export each photograph as a file of its own."
FALSE_COLOURS = "The file describes its colours wrongly, so they cannot be trusted. Export it as JPEG or PNG."
WRONG_ARRAY = (
    "The array has shape {shape} and type {dtype}. "
    "Give one photograph as (height, width, 3) uint8: red, green and blue from 0 to 255."
)
TOO_MANY_PIXELS = f"The picture has over {MAX_PIXELS // 10**6} megapixels. Export it at a smaller size."
TOO_MANY_BYTES = f"The file is over {MAX_FILE_BYTES // 10**6} MB. Export the photograph as JPEG or PNG."

# Ungradable
NOT_A_FUNDUS = (
    "This does not look like a colour fundus photograph. Check that the right picture was exported."
)
WIDEFIELD = (
    "This looks like an ultra-widefield picture or a montage, in which small lesions cannot be judged. "
    "Use a single photograph of 30 to 60 degrees that shows the macula."
)
NO_ROUND_EDGE = (
    "This model needs the round edge of the photograph to tell the size of a lesion, and too little of it "
    "shows. Export the photograph uncropped, or use a model that scales by anatomy, such as the built-in one."
)
MONOCHROME = "The picture is monochrome (such as red-free or infrared). Use the colour photograph."
TOO_SMALL = (
    f"The eye is under {MIN_DIAMETER} pixels across, too small to show a lesion. Export it at full size."
)
PARTLY_HIDDEN = "Too much of the eye is hidden or cut off. Take the photograph again, or export it uncropped."
TOO_DARK = "The photograph is too dark to judge. Check the flash and the pupil, and take it again."
TOO_BRIGHT = "The photograph is too bright to judge. Lower the flash and take it again."
BLURRED = (
    "The photograph is too blurred or hazy to show small lesions. Check the focus, clean the lens and "
    "take it again. If it stays hazy, the eye needs examining in person."
)
MACULA_OUT_OF_FRAME = (
    "The macula was not found in the picture, or is cut by its edge. Take a photograph centred on the "
    "macula, or export this one uncropped."
)
MACULA_IN_SHADOW = (
    "The macula is in shadow. Let the pupil widen or dilate it, centre the camera and take the "
    "photograph again."
)
MACULA_UNDER_GLARE = (
    "Glare covers the macula. Clean the lens, check the camera's distance from the eye and take the "
    "photograph again."
)
MACULA_SMEARED = (
    "The macula is too smeared or hazy to show small lesions. Clean the lens, ask the patient to blink and "
    "take the photograph again. If it stays hazy, the eye needs examining in person."
)
MACULA_IN_NOISE = (
    "The macula is too grainy to show small lesions. Lower the camera's gain (ISO), raise the flash and "
    "take the photograph again."
)
