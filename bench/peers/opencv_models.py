"""OpenCV's SVM, the one peer with compiled histogram kernels."""

import cv2
import numpy as np

KERNELS = {"chi2": cv2.ml.SVM_CHI2, "intersection": cv2.ml.SVM_INTER}


class SVC:
    def __init__(self, kernel, C, tol, gamma=1.0):
        self.kernel, self.C, self.tol, self.gamma = kernel, C, tol, gamma

    def fit(self, X, y):
        self.classes, codes = np.unique(y, return_inverse=True)
        self.model = cv2.ml.SVM_create()
        self.model.setKernel(KERNELS[self.kernel])
        self.model.setC(self.C)
        self.model.setGamma(self.gamma)
        # LIBSVM's stopping rule alone: by default OpenCV also gives up, silently, after 1,000 steps.
        self.model.setTermCriteria((cv2.TERM_CRITERIA_EPS, 0, self.tol))
        self.model.train(np.asarray(X, dtype=np.float32), cv2.ml.ROW_SAMPLE, codes.astype(np.int32))
        return self

    def predict(self, X):
        codes = self.model.predict(np.asarray(X, dtype=np.float32))[1]
        return self.classes[codes.ravel().astype(np.intp)]
