"""Each head has `build`, which gives its raw numbers, and `to_cells`, which the export appends.

That turns them into the proposer's answer, so the search need not know which head it runs.
"""
