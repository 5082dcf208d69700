"""The default tagger: a nine-layer multilingual transformer, trained by `training.tagger`.

The package ships its layers (`weights`); its frozen subword embeddings come from the Hugging Face Hub. The same
weights run in static int8 on a CPU (`early_exit`), in 16-bit floats on a GPU (`torch_model`) and in Flair
(`flair_model`). For English, `ensemble` adds BERT-base on uncertain sentences.
"""
