import numpy as np
import pytest
from scipy.sparse import csr_matrix

from recommender.engine.data.array_operations import gather_rows


@pytest.mark.parametrize("row_indexes", [[], [1], [2, 1, 0, 2]])
def test_gather_rows_returns_the_stored_elements_of_the_rows(row_indexes):
    matrix = np.array([[0, 1, 2], [0, 0, 0], [3, 0, 4]])
    rows, columns, values = gather_rows(csr_matrix(matrix), np.array(row_indexes, int))
    gathered = np.zeros((len(row_indexes), 3))
    np.add.at(gathered, (rows, columns), values)
    assert gathered.tolist() == matrix[row_indexes].tolist()
