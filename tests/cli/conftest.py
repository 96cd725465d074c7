"""Fixtures that several files of command-line tests share."""

import shutil

import pytest
import training


@pytest.fixture(scope="session")
def training_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    training.write_data(folder)
    return folder


@pytest.fixture
def here(training_data, tmp_path, monkeypatch):
    """The working directory, holding what training.write_data lists."""
    shutil.copytree(training_data, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
