"""Opinion scores: from raw votes to screened MOS, intervals and DMOS."""
