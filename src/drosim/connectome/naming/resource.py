"""`drosim data get names`."""

from dataclasses import replace

from drosim.connectome.resources import Resource, on_github

NAMES = Resource(
    name="names",
    title="The names that papers use, matches of types, and measured transmitters",
    files=(
        on_github(
            "funkelab/drosophila_neurotransmitters",
            "513f7d9d08ac40429567f931776a70f32449ae01",
            "gt_data.csv",
            "3608fd604ae37b113c3751f6085d6ede9c832b6148a451c69f09a2a28dccb94e",
            747_563,
        ),
        on_github(
            "flyconnectome/ol_annotations",
            "11a4c97980a08e726733e115f553faf8c7023044",
            "data/olmatching.tsv",
            "87d83b9a971c7ae7405f43a26b42002a96a84afa2e2bd94deb83e4588308e87b",
            127_588,
        ),
        on_github(
            "flyconnectome/2023neckconnective",
            "a5513e59557bc1cdacd83c4e44c143caded08df8",
            "Supplemental_files/Supplemental_file4_DN_identification.tsv",
            "edec3344b07f00fcd315fcb258d3b0707921ed53db77dd916d96fce6d3535684",
            31_748,
        ),
        on_github(
            "bidaye-lab/spiking_neural_network_model",
            "5e87857afe1326935a509e618fd82fae5096a318",
            "data/flywire_ids_630.xlsx",
            "8ced5aef414d8dd5394f3edb1a8c5bdaf5a9b04789e110c7f87e7ef95afa0186",
            63_463,
        ),
        replace(
            on_github(
                "FlyBase/drosophila-anatomy-developmental-ontology",
                "5eb226e63e7d25dc1b4e97f61a2681f84484c053",
                "src/patterns/robot_template_projects/EM_synonyms/flywire_fbbt_mapping.tsv",
                "da454f977b84a554375d6d13ffa4a5e07452d7351b82cf14f07d9660aa696821",
                520_239,
            ),
            optional=True,  # a store may be older than this file
        ),
    ),
    disk_bytes=3_000_000,
    citation=(
        "Tables from funkelab/drosophila_neurotransmitters (CC BY 4.0), "
        "FlyBase's anatomy ontology (CC BY 4.0), "
        "flyconnectome/ol_annotations, flyconnectome/2023neckconnective and "
        "bidaye-lab/spiking_neural_network_model (MIT)"
    ),
)
