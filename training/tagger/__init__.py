"""Trains the compact multilingual tagger.

    python -m training.tagger.prepare DATA_DIRECTORY WORK_DIRECTORY
    python -m training.tagger.train WORK_DIRECTORY

`prepare` collects annotated corpora, weakly labelled documents and generated examples. `train` fine-tunes a
large teacher on them, labels every example with it, distils the student and exports it. Each step of `train`
resumes from its checkpoint in the work directory. With `--teacher-steps 0` the student learns from the known
labels alone, which is feasible on one core. `docs/model-card.md` gives the options of the shipped weights.
"""
