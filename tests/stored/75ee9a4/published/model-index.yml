Collections:
- Name: MSRFNet
  Paper:
    Title: Multi-Scale Receptive Fields Convolutional Network for Action Recognition
    URL: https://doi.org/10.3390/app13063403
- Name: Two-Stream 3D Dilated
  Paper:
    Title: Action Recognition Using Action Sequences Optimization and Two-Stream 3D Dilated Neural Network
    URL: https://doi.org/10.1155/2022/6608448
Models:
- Name: figures
  In Collection: MSRFNet
  Config: figures_sha256-d7feef61.py
  Metadata:
    Architecture: MSRFP3DResNet
    Parameters: 10198
    Classes: 2
  Results: []
  Weights: figures_sha256-d7feef61.pth
