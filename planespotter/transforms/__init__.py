"""The Beam stages, one to a file. Each only wires plain functions together.

    scenes | PlanBlocks | Reshuffle | DetectBlocks | MergeSeams | WriteResults
     Scene  ->  Block   ->  Block   -> BlockResult -> SceneResult -> run id

`find_aircraft.py` joins the first four. `pipeline/job.py` adds WriteResults for the command and for
`planespotter.detect`, and `detect_aircraft.py` adds listing and plain rows for a user's pipeline.
"""
