"""Trains a small network to tell the direction of stripes, with each batch augmented on the network's own device.

The images differ in size, as decoded photographs do, so a batch is a list until the crop makes one tensor of it.
"""

import opp.transforms as T
import torch
from torch import nn
from torch.utils.data import DataLoader

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


def stripes(is_upright: int) -> torch.Tensor:
    height, width, period = (int(torch.randint(low, 2 * low, ())) for low in (48, 48, 8))
    is_lit = torch.arange(width) % period < 4 if is_upright else torch.arange(height)[:, None] % period < 4
    return (is_lit * torch.randint(100, 256, (3, 1, 1))).expand(3, height, width).to(torch.uint8).contiguous()


def as_list_and_labels(samples: list[tuple[torch.Tensor, int]]) -> tuple[list[torch.Tensor], torch.Tensor]:
    return [image for image, _ in samples], torch.tensor([label for _, label in samples])


to_input = [T.ToDtype(torch.float32, scale=True), T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
for_training = T.Compose(
    [
        T.RandomResizedCrop(32, scale=(0.3, 1)),
        T.RandomHorizontalFlip(),
        T.ColorJitter(0.4, 0.4, 0.4, 0.1),
        T.RandomGrayscale(0.2),
        T.RandomApply([T.GaussianBlur(3)]),
        *to_input,
        T.RandomErasing(0.25),
    ]
)
for_testing = T.Compose([T.Resize(36), T.CenterCrop(32), *to_input])

dataset = [(stripes(i % 2), i % 2) for i in range(320)]
loader = DataLoader(dataset[:256], batch_size=32, shuffle=True, collate_fn=as_list_and_labels)
network = nn.Sequential(nn.Conv2d(3, 8, 5, 2), nn.ReLU(), nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(8, 2))
optimizer = torch.optim.Adam(network.to(device).parameters(), 0.01)

for epoch in range(6):
    for images, labels in loader:
        batch = for_training([image.to(device) for image in images])
        loss = nn.functional.cross_entropy(network(batch), labels.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {loss.item():.3f}")

images, labels = as_list_and_labels(dataset[256:])
guesses = network(for_testing([image.to(device) for image in images])).argmax(1).cpu()
print(f"accuracy {(guesses == labels).float().mean():.2f}")
