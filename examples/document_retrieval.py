"""Finding documents on a query's topic when they use other words for it.

The generated documents are short, so two on one topic share few words. A low-rank model of the
document-term matrix learns which words go together. The baseline is the cosine of TF-IDF vectors.
"""

import numpy as np
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import label_ranking_average_precision_score
from sklearn.metrics.pairwise import cosine_similarity


def run(n_documents=2000, n_topics=10, n_words=600):
    rng = np.random.default_rng(0)
    # Half of a text's words come from its topic, and half from a stock that all topics share.
    topic_words = rng.dirichlet(np.full(n_words, 0.1), n_topics)
    frequencies = (topic_words + rng.dirichlet(np.ones(n_words))) / 2
    topics, asked = rng.integers(n_topics, size=n_documents), rng.integers(n_topics, size=100)
    counts = rng.multinomial(30, frequencies[topics])
    weighting = TfidfTransformer().fit(counts)
    documents = weighting.transform(counts)
    queries = weighting.transform(rng.multinomial(4, topic_words[asked]))

    def precision(project):
        similarity = cosine_similarity(project(queries), project(documents))
        return label_ranking_average_precision_score(asked[:, None] == topics, similarity)

    return {
        "TF-IDF": precision(lambda vectors: vectors),
        "latent semantic indexing": precision(
            TruncatedSVD(n_topics, random_state=0).fit(documents).transform
        ),
        "NMF": precision(NMF(n_topics, max_iter=500, random_state=0).fit(documents).transform),
    }


if __name__ == "__main__":
    for method, precision in run().items():
        print(f"{method:24} {precision:6.2f} mean average precision")
