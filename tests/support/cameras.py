"""A small simulated camera-trap study in each supported format."""

import json

from tests.support.files import build_zip

STATIONS_CSV = (
    "Station,elev,Setup_date,Retrieval_date,Problem1_from,Problem1_to\n"
    "A,410,01/05/2024,21/05/2024,08/05/2024,15/05/2024\nB,520,03/05/2024,10/05/2024,,\n"
)
RECORDS_CSV = (
    "Station,Species,DateTimeOriginal\nA,fox,2024-05-01 06:00:00\nA,fox,2024-05-09 12:00:00\n"
    "A,hare,2024-05-21 23:59:59\nB,fox,2024-05-10 00:00:00\nB,Human,2024-05-03 10:00:00\n"
    "B,blank,2024-05-04 10:00:00\n"
)

CAMTRAP_DP_DEPLOYMENTS = """\
deploymentID,locationID,latitude,longitude,deploymentStart,deploymentEnd,baitUse,timestampIssues
d1,A,51.1,4.1,2024-05-01T12:00:00+02:00,2024-05-08T12:00:00+02:00,true,false
d2,A,51.1,4.1,2024-05-08T12:00:00+02:00,2024-05-12T00:00:00+02:00,false,
d3,B,51.2,4.2,2024-05-01T00:00:00+02:00,2024-05-03T00:00:00+02:00,false,
d4,C,51.3,4.3,2024-05-01T00:00:00+02:00,2024-05-03T00:00:00+02:00,false,true
"""
CAMTRAP_DP_OBSERVATIONS = """\
deploymentID,eventStart,observationLevel,observationType,scientificName,classificationMethod
d1,2024-05-01T10:30:00Z,event,animal,Vulpes vulpes,human
d1,2024-05-01T10:30:00Z,media,animal,Canis lupus,human
d1,2024-05-01T09:30:00Z,event,animal,Lepus europaeus,human
d1,2024-05-02T09:30:00Z,event,animal,Meles meles,machine
d1,2024-05-02T09:30:00Z,event,animal,Aves,human
d1,2024-05-02T09:30:00Z,event,human,Homo sapiens,human
d2,2024-05-08T10:00:00Z,event,animal,Lepus europaeus,human
d2,2024-05-09T10:00:00Z,event,blank,,human
d3,2024-05-02T10:00:00Z,media,animal,Vulpes vulpes,
d4,2024-05-02T10:00:00Z,event,animal,Vulpes vulpes,human
"""

WILDLIFE_INSIGHTS_DEPLOYMENTS = """project_id,deployment_id,placename,start_date,end_date,camera_functioning
7,d1,A,2024-05-01 00:00:00,2024-05-08 00:00:00,Camera Functioning
7,d2,A,2024-05-02 00:00:00,2024-05-05 00:00:00,Camera Functioning
7,d3,B,2024-05-01 00:00:00,2024-05-30 00:00:00,Camera Hardware Failure
7,d4,C,2024-05-01 00:00:00,2024-05-07 00:00:00,Camera Functioning
"""
WILDLIFE_INSIGHTS_IMAGES = """\
project_id,deployment_id,is_blank,identified_by,class,genus,species,common_name,timestamp
7,d1,1,staff,Mammalia,Cuniculus,paca,Spotted Paca,2024-05-08 21:00:00
7,d1,0,staff,Mammalia,Homo,sapiens,Human,2024-05-01 09:00:00
7,d2,0,staff,Aves,,,Bird,2024-05-03 09:00:00
7,d2,0,staff,No CV Result,No CV Result,No CV Result,No CV Result,2024-05-03 09:00:00
7,d3,0,staff,Mammalia,Eira,barbara,Tayra,2024-05-02 06:00:00
7,d3,0,staff,,,,Blank,2024-05-04 12:00:00
7,d4,0,Computer vision,Mammalia,Eira,barbara,Tayra,2024-05-02 06:00:00
"""


def build_camtrap_dp_archive(deployments=CAMTRAP_DP_DEPLOYMENTS, observations=CAMTRAP_DP_OBSERVATIONS):
    descriptor = {"taxonomic": [{"scientificName": "Aves", "taxonRank": "class"}]}
    files = {"deployments.csv": deployments, "observations.csv": observations}
    return build_zip(files | {"datapackage.json": json.dumps(descriptor), "__MACOSX/._deployments.csv": "\0"})


def build_wildlife_insights_archive(**records):
    files = {"deployments": WILDLIFE_INSIGHTS_DEPLOYMENTS} | (records or {"images": WILDLIFE_INSIGHTS_IMAGES})
    return build_zip({f"project/{name}.csv": content for name, content in files.items()})
