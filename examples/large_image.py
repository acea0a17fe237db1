"""Finds the edges of a Zarr image that is larger than the memory of the workers, on a local Dask cluster.

Usage: python large_image.py FOLDER. It needs dask[array,distributed] and zarr, and first writes an image of 1.1 GB.
"""

import sys
from pathlib import Path

import dask.array as da
import numpy as np
import opp
import opp.dask
from dask.distributed import Client, LocalCluster

SIDE = 32768
TILE = 2048
WORKERS = 2
WORKER_BYTES = 500_000_000


def edge_finder():
    pipeline = opp.Pipeline()
    image = pipeline.input((TILE, TILE), "uint8")
    smooth = pipeline.stage(opp.gaussian_blur, image, 1.0)
    contrast = pipeline.stage(opp.morphology, smooth, "gradient", 3)
    pipeline.stage(opp.compare, contrast, ">", pipeline.constant("level", 40))
    return pipeline


def chessboard(block_id=None):
    """One tile of an image whose squares do not line up with the tiles."""
    rows, columns = (((np.arange(TILE) + start * TILE) // 300 % 2 * 200).astype(np.uint8) for start in block_id)
    return rows[:, None] ^ columns


def main(folder):
    source, result = Path(folder, "image.zarr"), Path(folder, "edges.zarr")
    cluster = LocalCluster(n_workers=WORKERS, threads_per_worker=1, memory_limit=WORKER_BYTES, dashboard_address=None)
    with cluster, Client(cluster):
        da.map_blocks(chessboard, chunks=((TILE,) * (SIDE // TILE),) * 2, meta=np.empty((0, 0), np.uint8)).to_zarr(
            source
        )
        image = da.from_zarr(source)
        opp.dask.apply(edge_finder(), image).to_zarr(result)
        # Where four tiles meet, the result is that of one piece.
        around = np.s_[TILE - 500 : TILE + 500, TILE - 500 : TILE + 500]
        piece = edge_finder()(image[around].compute())
        agrees = np.array_equal(da.from_zarr(result)[around].compute()[8:-8, 8:-8], piece[8:-8, 8:-8])
    print(
        f"{image.nbytes / 1e9:.2f} GB on workers with {WORKERS * WORKER_BYTES / 1e9:.2f} GB; the seams agree: {agrees}"
    )


if __name__ == "__main__":
    main(sys.argv[1])
