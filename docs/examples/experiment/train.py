"""Train a classifier of handwritten digits, and print its scores. The argument is the seed."""

import json
import sys

from sklearn.datasets import load_digits
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

seed = int(sys.argv[1])
images, digits = load_digits(return_X_y=True)
x_train, x_test, y_train, y_test = train_test_split(images, digits, random_state=seed)
model = DecisionTreeClassifier(max_depth=12, random_state=seed).fit(x_train, y_train)
guesses = model.predict(x_test)
worst_f1 = min(f1_score(y_test, guesses, average=None))
print(json.dumps({"acc": accuracy_score(y_test, guesses), "worst_f1": worst_f1}))
